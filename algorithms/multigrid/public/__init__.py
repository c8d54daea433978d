"""What goes into the wheel as Python."""
