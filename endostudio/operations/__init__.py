"""What an operator needs: health, metrics, the doctor, backups."""
