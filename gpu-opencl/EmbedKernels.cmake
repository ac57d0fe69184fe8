# Writes OUTPUT, a C++ source that holds the text of each .cl file in FOLDER.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.cl)
set(code "#include <string_view>\nnamespace onnxray::opencl {\nstd::string_view kernel_file(std::string_view name) {\n")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND code "if (name == \"${name}\") return R\"opencl(${text})opencl\";\n")
endforeach()
file(WRITE ${OUTPUT} "${code}return {};\n}\n}\n")
