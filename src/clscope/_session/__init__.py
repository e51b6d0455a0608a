"""A running device: it joins the settings, an engine, the debugger and the reports."""
