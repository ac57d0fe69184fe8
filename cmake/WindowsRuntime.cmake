# Windows looks for a program's DLLs beside it. So those of MinGW and of scripts/build-for go into bin, there and here.
file(GLOB runtime ${ONNXRAY_PREFIX}/bin/*.dll)
foreach(name IN ITEMS libstdc++-6 libgcc_s_seh-1 libwinpthread-1 libgomp-1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}.dll
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(IS_ABSOLUTE ${path})  # else the compiler's own folder has it, which is on the PATH
    list(APPEND runtime ${path})
  endif()
endforeach()

foreach(path IN LISTS runtime)
  cmake_path(GET path FILENAME name)
  set(copy ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  if(${path} IS_NEWER_THAN ${copy})
    file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    execute_process(COMMAND ${CMAKE_STRIP} -o ${copy} ${path} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  install(FILES ${copy} DESTINATION bin)
endforeach()
