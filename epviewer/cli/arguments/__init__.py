"""Each command's arguments and help. A command imports its work only once it runs."""
