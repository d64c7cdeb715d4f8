"""The commands: arguments in, one library call, output."""
