"""What the commands share. They parse, call and print."""
