# For CMAKE_PROJECT_INCLUDE. Makes a project quicker to compile with Clang, without a patch.
# docs/recipes.md describes the variables. Paths are from the top of the project.
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/headers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/split.cmake")

function(_precompile_hip_apply)
  foreach(source IN LISTS SPLIT_SOURCES)
    _precompile_hip_split("${PROJECT_NAME}" "${CMAKE_SOURCE_DIR}/${source}")
  endforeach()

  if(PRECOMPILED_HEADERS)
    _precompile_hip_headers("${PROJECT_NAME}" "${PRECOMPILED_HEADERS}")
  endif()
  get_cmake_property(lists CACHE_VARIABLES)
  list(FILTER lists INCLUDE REGEX "^PRECOMPILED_HEADERS_")
  foreach(list IN LISTS lists)
    string(REPLACE "PRECOMPILED_HEADERS_" "" library "${list}")
    _precompile_hip_headers("${library}" "${${list}}")
  endforeach()
endfunction()

# By then the project has defined all of its targets.
cmake_language(DEFER CALL _precompile_hip_apply)
