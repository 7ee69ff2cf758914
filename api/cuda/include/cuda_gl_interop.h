/* The types and constants for sharing buffers with OpenGL. The functions are not provided. */
#pragma once

#if __has_include(<GL/gl.h>)
#include <GL/gl.h>
#else
typedef unsigned GLuint, GLenum;
#endif

#include "cuda_runtime_api.h"
#include "tesla/missing.h"

typedef struct cudaGraphicsResource *cudaGraphicsResource_t;

enum cudaGLMapFlags { cudaGLMapFlagsNone, cudaGLMapFlagsReadOnly, cudaGLMapFlagsWriteDiscard };
enum cudaGraphicsMapFlags { cudaGraphicsMapFlagsNone, cudaGraphicsMapFlagsReadOnly, cudaGraphicsMapFlagsWriteDiscard };
enum cudaGraphicsRegisterFlags {
    cudaGraphicsRegisterFlagsNone, cudaGraphicsRegisterFlagsReadOnly, cudaGraphicsRegisterFlagsWriteDiscard
};

#define __TESLA_GL(name) __TESLA_MISSING(cudaError_t, cuda##name, "interoperation with OpenGL")
__TESLA_GL(GLSetGLDevice) __TESLA_GL(GLRegisterBufferObject) __TESLA_GL(GLUnregisterBufferObject)
__TESLA_GL(GLMapBufferObject) __TESLA_GL(GLUnmapBufferObject) __TESLA_GL(GLMapBufferObjectAsync)
__TESLA_GL(GLUnmapBufferObjectAsync) __TESLA_GL(GLSetBufferObjectMapFlags) __TESLA_GL(GraphicsGLRegisterBuffer)
__TESLA_GL(GraphicsGLRegisterImage) __TESLA_GL(GraphicsUnregisterResource) __TESLA_GL(GraphicsMapResources)
__TESLA_GL(GraphicsUnmapResources) __TESLA_GL(GraphicsResourceSetMapFlags)
__TESLA_GL(GraphicsResourceGetMappedPointer) __TESLA_GL(GraphicsSubResourceGetMappedArray)
#undef __TESLA_GL
