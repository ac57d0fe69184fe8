from onnxray_command import main

main()
