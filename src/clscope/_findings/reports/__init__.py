"""Reports: findings as text, JSON, SARIF and HTML."""
