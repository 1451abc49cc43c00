"""How the numerical code meets the machine: compilation, vector instructions, threads, memory."""
