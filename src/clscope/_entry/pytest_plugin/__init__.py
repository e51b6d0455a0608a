"""`pytest --clscope`: tests run on the device, and a finding fails the test that caused it."""
