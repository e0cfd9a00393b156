"""Everything that runs things: the queue's consumers, sandboxes and assistants."""
