"""From a library folder to shared objects and wheels."""
