"""What the seven tasks share: settings, data, graphs, training and saved models."""
