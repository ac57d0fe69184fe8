# Sets `variable` to the report's HTML, with its style and scripts in it.
function(onnxray_report_page variable)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page)
  file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  file(READ ${folder}/page.html page)
  foreach(part IN LISTS parts)
    file(READ ${folder}/${part} text)
    string(REPLACE "/*{{${part}}}*/" "${text}" page "${page}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${part})
  endforeach()
  set(${variable} "${page}" PARENT_SCOPE)
endfunction()

# Makes it a string in the generated header report_page.h.
function(onnxray_embed_report_page)
  onnxray_report_page(page)
  file(CONFIGURE OUTPUT report_page.h @ONLY CONTENT [[#pragma once
inline constexpr const char* report_page = R"page(@page@)page";
]])
endfunction()
