"""The commands: options in, a result out."""
