"""The factory side. Each stage imports only those before it: discover, parse, diagnose, index, query, cli."""
