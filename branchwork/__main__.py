from branchwork.cli import main

main(prog_name="branchwork")
