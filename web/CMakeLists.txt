# The npm package and the static page, as the folders package/ and page/ of the build folder.

# Every standard plugin is linked in. An empty file in the module's own /lib stands for each, for the loader to find.
set(lib ${CMAKE_CURRENT_BINARY_DIR}/lib)
file(REMOVE_RECURSE ${lib})
file(COPY ${PROJECT_BINARY_DIR}/lib/onnxray/targets DESTINATION ${lib}/onnxray)
get_property(plugins GLOBAL PROPERTY ONNXRAY_LINKED_PLUGINS)
foreach(plugin IN LISTS plugins)
  get_target_property(folder ${plugin} ONNXRAY_FOLDER)
  set(path onnxray/${folder}/lib${plugin}.so)
  file(WRITE ${lib}/${path} "")
  string(APPEND declarations "extern \"C\" const onnxray::PluginDescriptor ${plugin}_descriptor;\n")
  string(APPEND entries "      {\"/lib/${path}\", &${plugin}_descriptor},\n")
endforeach()
configure_file(src/linked_libraries.cpp.in linked_libraries.cpp)

add_executable(onnxray_web ../cli/main.cpp src/session.cpp ${CMAKE_CURRENT_BINARY_DIR}/linked_libraries.cpp)
target_include_directories(onnxray_web PRIVATE ../cli ../framework/src)
target_link_libraries(onnxray_web PRIVATE onnxray_program ${plugins} embind)
set(package ${PROJECT_BINARY_DIR}/package)
set_target_properties(onnxray_web PROPERTIES OUTPUT_NAME onnxray RUNTIME_OUTPUT_DIRECTORY ${package})
# package/instance.js fetches the module. So the script needs nothing of node's or a browser's, and no `eval`.
target_link_options(onnxray_web PRIVATE "SHELL:--embed-file \"${lib}@/lib\""
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web -sDYNAMIC_EXECUTION=0 -sINVOKE_RUN=0
  -sEXPORTED_RUNTIME_METHODS=FS,callMain -sINCOMING_MODULE_JS_API=instantiateWasm,printErr
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB LINKER:--stack-first)

file(MAKE_DIRECTORY ${package})
file(GLOB scripts CONFIGURE_DEPENDS package/*.js package/*.ts)
foreach(script IN LISTS scripts ITEMS ../LICENSE package/README.md)
  configure_file(${script} ${package}/ COPYONLY)
endforeach()
configure_file(package/package.json.in ${package}/package.json @ONLY)
file(COPY ${ONNXRAY_PREFIX}/share/notices DESTINATION ${package})
configure_file(${EMSCRIPTEN_ROOT_PATH}/LICENSE ${package}/notices/emscripten.txt COPYONLY)

# The page is the report's, without content, and with leave to load its own files.
set(page ${PROJECT_BINARY_DIR}/page)
onnxray_report_page(html)
file(READ page/open.html additions)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/open.html)
string(REPLACE "{{content}}" "null" html "${html}")
string(REPLACE "'unsafe-inline'" "'unsafe-inline' 'self'" html "${html}")
string(REPLACE "default-src 'none';" "default-src 'none'; img-src data:;" html "${html}")
string(REPLACE "</body>" "${additions}</body>" html "${html}")
file(WRITE ${page}/index.html "${html}")
foreach(name IN ITEMS open.css open.js worker.js)
  configure_file(page/${name} ${page}/ COPYONLY)
endforeach()
add_custom_target(onnxray_page ALL COMMAND ${CMAKE_COMMAND} -E copy_directory ${package} ${page}/onnxray)
add_dependencies(onnxray_page onnxray_web)
