"""The work behind each command. `cli` imports a module only when its command runs."""
