"""From faults to what the user reads: records of findings, their wording (`explain`) and `reports`."""
