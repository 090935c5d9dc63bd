"""Photos on disk: the one decoder, EXIF, listing folders and matching file names."""
