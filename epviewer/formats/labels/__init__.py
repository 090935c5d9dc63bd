"""Files of labels: a reader and a writer for each tool."""
