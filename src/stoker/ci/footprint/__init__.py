"""What a job was seen to use besides its inputs: programs, files and variables. A pass holds while they do."""
