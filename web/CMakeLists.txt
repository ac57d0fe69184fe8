# The npm package and the static page, as the folders package/ and page/ of the build folder.

set(package ${PROJECT_BINARY_DIR}/package)

# Links the command and `plugins` into NAME.wasm. An empty file in the module's own /lib stands for each plugin, for the
# loader to find.
function(add_module target name plugins)
  set(own ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(REMOVE_RECURSE ${own}/lib)
  file(COPY ${PROJECT_BINARY_DIR}/lib/onnxray/targets DESTINATION ${own}/lib/onnxray)
  foreach(plugin IN LISTS plugins)
    get_target_property(folder ${plugin} ONNXRAY_FOLDER)
    set(path onnxray/${folder}/lib${plugin}.so)
    file(WRITE ${own}/lib/${path} "")
    string(APPEND declarations "extern \"C\" const onnxray::PluginDescriptor ${plugin}_descriptor;\n")
    string(APPEND entries "      {\"/lib/${path}\", &${plugin}_descriptor},\n")
  endforeach()
  configure_file(src/linked_libraries.cpp.in ${own}/linked_libraries.cpp)

  add_executable(${target} ../cli/main.cpp src/session.cpp ${own}/linked_libraries.cpp)
  target_include_directories(${target} PRIVATE ../cli ../framework/src)
  target_link_libraries(${target} PRIVATE onnxray_program ${plugins} embind)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${package})
  # package/instance.js fetches the module. So the script needs nothing of node's or a browser's, and no `eval`.
  target_link_options(${target} PRIVATE "SHELL:--embed-file \"${own}/lib@/lib\""
    -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web -sDYNAMIC_EXECUTION=0 -sINVOKE_RUN=0
    -sEXPORTED_RUNTIME_METHODS=FS,callMain -sINCOMING_MODULE_JS_API=instantiateWasm,printErr
    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB LINKER:--stack-first)
  # Only a stack that is about to overflow reaches the first KiB, so small constants may become offsets.
  target_link_options(${target} PRIVATE -sBINARYEN_EXTRA_PASSES=--low-memory-unused,-Oz)
endfunction()

# The webgpu backend waits by suspending the stack, which not every engine can. So it has a module of its own.
get_property(plugins GLOBAL PROPERTY ONNXRAY_LINKED_PLUGINS)
add_module(onnxray_web_gpu onnxray-webgpu "${plugins}")
target_compile_definitions(onnxray_web_gpu PRIVATE ONNXRAY_SUSPENDS)
target_link_options(onnxray_web_gpu PRIVATE -sUSE_WEBGPU -sJSPI -Wno-experimental)
list(REMOVE_ITEM plugins onnxray_backend_webgpu)
add_module(onnxray_web onnxray "${plugins}")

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
foreach(name IN ITEMS open.css open.js run.js worker.js)
  configure_file(page/${name} ${page}/ COPYONLY)
endforeach()
add_custom_target(onnxray_page ALL COMMAND ${CMAKE_COMMAND} -E copy_directory ${package} ${page}/onnxray)
add_dependencies(onnxray_page onnxray_web onnxray_web_gpu)
