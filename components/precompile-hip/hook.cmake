# For CMAKE_PROJECT_INCLUDE. Precompiles PRECOMPILED_HEADERS for the library that is named after the project.
#
# Clang parses a HIP source once for the host and once for each of GPU_TARGETS, and each pass needs a
# precompiled header of its own, which CMake cannot provide. But given a folder of them, Clang takes the one
# whose target and flags match, and fails if there is none.
include_guard(GLOBAL)

# An object library whose objects are the precompiled headers. `files` gets their paths.
function(_precompile_hip_add name library definitions files)
  add_library(${name} OBJECT)
  foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_FLAGS COMPILE_OPTIONS CXX_EXTENSIONS CXX_STANDARD
      CXX_VISIBILITY_PRESET INCLUDE_DIRECTORIES LINK_LIBRARIES POSITION_INDEPENDENT_CODE VISIBILITY_INLINES_HIDDEN)
    get_property(value TARGET ${library} PROPERTY ${property})
    if(NOT "${value}" STREQUAL "")
      set_property(TARGET ${name} PROPERTY ${property} "${value}")
    endif()
  endforeach()
  target_compile_definitions(${name} PRIVATE ${library}_EXPORTS ${definitions})
  get_property(generators TARGET ${library} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  list(FILTER generators EXCLUDE REGEX "^precompiled-")
  if(generators)
    add_dependencies(${name} ${generators})
  endif()

  list(TRANSFORM PRECOMPILED_HEADERS REPLACE "(.+)" "#include <\\1>\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  set(made "")
  foreach(pass host ${GPU_TARGETS})
    if(pass STREQUAL "host")
      set(flags --offload-host-only)
    else()
      set(flags --offload-device-only --no-offload-arch=all --offload-arch=${pass} --no-gpu-bundle-output)
    endif()
    list(LENGTH made number)
    set(source "${CMAKE_BINARY_DIR}/${name}-${number}.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "${text}" @ONLY)
    target_sources(${name} PRIVATE "${source}")
    set_property(SOURCE "${source}" PROPERTY COMPILE_OPTIONS
      ${flags} -S -fpch-instantiate-templates -Xclang -emit-pch -Xclang -fno-pch-timestamp)
    list(APPEND made "${CMAKE_BINARY_DIR}/CMakeFiles/${name}.dir/${name}-${number}.cpp.o")
  endforeach()
  set(${files} "${made}" PARENT_SCOPE)
endfunction()

function(_precompile_hip library)
  get_property(folder TARGET ${library} PROPERTY SOURCE_DIR)
  get_property(sources TARGET ${library} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    # Sources with definitions of their own need headers that were read with them.
    get_property(definitions SOURCE "${source}" TARGET_DIRECTORY ${library} PROPERTY COMPILE_DEFINITIONS)
    string(MAKE_C_IDENTIFIER "with_${definitions}" kind)
    if(NOT TARGET precompiled-${kind})
      _precompile_hip_add(precompiled-${kind} ${library} "${definitions}" files_${kind})
      add_dependencies(${library} precompiled-${kind})
    endif()
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${library} APPEND PROPERTY OBJECT_DEPENDS ${files_${kind}})
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${library} APPEND PROPERTY COMPILE_OPTIONS
      -include-pch "${CMAKE_BINARY_DIR}/CMakeFiles/precompiled-${kind}.dir")
  endforeach()
endfunction()

cmake_language(DEFER CALL _precompile_hip "${PROJECT_NAME}")
