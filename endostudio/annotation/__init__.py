"""The editor, answers and their versions, proposals, the queue, review and consensus."""
