"""What `./run` does once Python is ready. It stays resident, so it imports no Django."""
