from sqlnb.cli import main

main(prog_name="sqlnb")
