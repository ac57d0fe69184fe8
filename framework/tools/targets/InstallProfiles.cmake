# The library finds the profiles of targets beside itself, in the build tree as in the install tree.
set(profile_folder ${PROJECT_SOURCE_DIR}/config/targets)
file(GLOB_RECURSE profiles CONFIGURE_DEPENDS RELATIVE ${profile_folder} ${profile_folder}/*.yaml)
foreach(profile IN LISTS profiles)
  configure_file(${profile_folder}/${profile} ${PROJECT_BINARY_DIR}/lib/onnxray/targets/${profile} COPYONLY)
endforeach()
install(DIRECTORY ${profile_folder} DESTINATION lib/onnxray)
