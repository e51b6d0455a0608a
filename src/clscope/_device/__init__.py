"""Device memory, launches and their faults: what lies between the API and an engine."""
