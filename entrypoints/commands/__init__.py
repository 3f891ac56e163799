"""The commands of `postbridge`. Each imports what it needs when it runs, so that help is instant."""
