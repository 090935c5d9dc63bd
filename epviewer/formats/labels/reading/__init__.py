"""What every reader shares, from a listing of labels to photos on this machine."""
