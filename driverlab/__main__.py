from driverlab.tasks.program import main

main()
