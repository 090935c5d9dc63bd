"""What the pointer does on the canvas. Positions are in the photo's pixels."""
