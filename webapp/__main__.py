from webapp.commandline.main import main

main()
