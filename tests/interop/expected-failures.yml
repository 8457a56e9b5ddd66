# Scenarios that toolcrib is known to fail, each with its reason. One that passes while listed here fails the run.
server: []
