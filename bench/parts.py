"""Compare the tokens of a profile with the body of a session's last request.

    python -m bench.parts TRANSCRIPT BODY

The session must have no compaction and no subagent. Its server must count a token for
every 4 bytes of JSON, as the recorder's mock does, so that the true sizes are known.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import token_audit


def tokens(block):
    sent = {key: value for key, value in block.items() if key != "cache_control"}
    return len(json.dumps(sent)) // 4


def true_sizes(body):
    body["tools"] = [one for one in body["tools"] if not one.get("defer_loading")]
    sizes = Counter(fixed_prefix=sum(map(tokens, body["tools"] + body["system"])))
    sizes["  system"] = sum(map(tokens, body["system"]))
    sent_tools = (one for one in body["tools"] if not one["name"].startswith("mcp__"))
    sizes["  tools"] = sum(map(tokens, sent_tools))
    has_answered = False
    for message in body["messages"]:
        has_answered |= message["role"] == "assistant"
        content = message["content"]
        for block in [{"type": "text", "text": content}] * isinstance(
            content, str
        ) or content:
            if not has_answered:
                part = "fixed_prefix"
            elif message["role"] == "assistant":
                part = "own_output"
            else:
                part = "tool_output" if block["type"] == "tool_result" else "prompts"
            sizes[part] += tokens(block | {"role": message["role"]})
    return sizes


def main(transcript, body):
    ours = Counter()
    for row in token_audit.profile(transcript, no_cache=True).rows:
        ours[row["part"]] += row["tokens"]
        ours[f"  {row['detail']}"] += row["tokens"]
    truth = true_sizes(json.loads(Path(body).read_text("utf-8")))
    parts = [name for name in truth if not name.startswith(" ")]
    for name, size in truth.items():
        print(f"{name:14}{ours[name]:8,}{size:8,}{ours[name] / size - 1:+8.1%}")
    misplaced = sum(max(ours[name] - truth[name], 0) for name in parts)
    print(f"in a wrong part: {misplaced / sum(ours[name] for name in parts):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
