"""Make the text encoder: pack its backbone, and tune its chat layers."""
