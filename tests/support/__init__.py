"""Reference implementations, data generators and assertions shared by the tests."""
