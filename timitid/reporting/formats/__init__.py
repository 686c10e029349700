"""One module for each way of showing blocks. Each keeps users' text as text in its own syntax."""
