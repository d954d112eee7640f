"""What `eigenindex serve` runs: a deployment for each index, and a Prefect server of its own.

`server` starts and stops the server, whose process runs `server_process` behind the `password`.
`deployments` tells the server of each index, `making_up` and `recovery` deal with the time that
`serve` was down, and `serving` carries out the runs until it is stopped.
"""
