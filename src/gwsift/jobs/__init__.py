"""What users ask for. Nothing here touches a file or prints."""
