from lewidi_plugin.cli import main

main()
