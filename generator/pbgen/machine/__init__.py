"""What is known of the machine: its instruction set, and what the probes measured."""
