"""What every other folder needs: errors, settings, logs and digests."""
