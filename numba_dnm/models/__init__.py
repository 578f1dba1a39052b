"""The fitted neuron and the rule set, as plain data that predicts, and their file format."""
