# Joins the report's HTML, style and scripts into one string, in the generated header report_page.h.
function(onnxray_embed_report_page)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page)
  file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  file(READ ${folder}/page.html page)
  foreach(part IN LISTS parts)
    file(READ ${folder}/${part} text)
    string(REPLACE "/*{{${part}}}*/" "${text}" page "${page}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${part})
  endforeach()
  file(CONFIGURE OUTPUT report_page.h @ONLY CONTENT [[#pragma once
inline constexpr const char* report_page = R"page(@page@)page";
]])
endfunction()
