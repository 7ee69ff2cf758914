/* Draws small scenes with no display, and prints each as a line of hexadecimal RGB from the top left.
 * With an argument it does something that the chip cannot. Link with -lEGL -lGL.
 * After a change, renew tests/fixtures/gl/scenes.tgl with `tesla gl --record`. */

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 32 };

/* Binds a new framebuffer, and gives its texture of depth and stencil. */
static GLuint framebuffer(GLuint *name) {
    GLuint textures[2];
    glGenFramebuffers(1, name);
    glBindFramebuffer(GL_FRAMEBUFFER, *name);
    glGenTextures(2, textures);
    glBindTexture(GL_TEXTURE_2D, textures[0]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0);
    glBindTexture(GL_TEXTURE_2D, textures[1]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH24_STENCIL8, SIDE, SIDE, 0, GL_DEPTH_STENCIL,
                 GL_UNSIGNED_INT_24_8, 0);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glBindTexture(GL_TEXTURE_2D, 0);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, textures[0], 0);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_TEXTURE_2D, textures[1], 0);
    glViewport(0, 0, SIDE, SIDE);
    glClearColor(0.2, 0.4, 0.6, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
    return textures[1];
}

/* A shaded one, which `slope` tilts in depth and `shift` moves. Its corners lie on eighths of a pixel,
 * so that no rasteriser rounds them. */
static void triangle(float slope, int shift) {
    const float corners[3][2] = {{-119, -103}, {111, -79}, {-14, 117}};
    glBegin(GL_TRIANGLES);
    for (int i = 0; i < 3; i++) {
        float x = corners[i][0] / 128, y = corners[i][1] / 128;
        glColor4f(i == 0, i == 1, i == 2, 0.3 * (i + 1));
        glNormal3f(0.6 * x, 0.6 * y, 0.7);
        glTexCoord3f(x + 0.01, y + 0.01, 0.55);
        glVertex3f(x + shift / 128.0, y - shift / 128.0, slope * x);
    }
    glEnd();
}

static void use_shaders(const char *vertex, const char *pixel) {
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, i ? &pixel : &vertex, 0);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
}

static void light_depth_and_clipping(void) {
    glEnable(GL_DEPTH_TEST);
    triangle(1.7, 17);
    glEnable(GL_LIGHTING);
    glEnable(GL_LIGHT0);
    glLightfv(GL_LIGHT0, GL_POSITION, (float[]){1, 1, 1, 0});
    glClipPlane(GL_CLIP_PLANE0, (double[]){1, 0.3, 0, 0.4});
    glEnable(GL_CLIP_PLANE0);
    triangle(-0.5, -9);
}

static void mipmaps_in_perspective(void) {
    unsigned char texels[32][32][3];
    for (int y = 0; y < 32; y++)
        for (int x = 0; x < 32; x++)
            memcpy(texels[y][x], (unsigned char[]){8 * x, 8 * y, (x ^ y) & 4 ? 160 : 96}, 3);
    glBindTexture(GL_TEXTURE_2D, 100);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, 32, 32, 0, GL_RGB, GL_UNSIGNED_BYTE, texels);
    glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_MIRRORED_REPEAT);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    glTexEnvi(GL_TEXTURE_ENV, GL_TEXTURE_ENV_MODE, GL_REPLACE);
    glEnable(GL_TEXTURE_2D);
    glFrustum(-0.3, 0.3, -0.3, 0.3, 0.5, 5);
    glTranslatef(0, 0, -1.6);
    triangle(0.7, 0);
}

/* The query's count comes back as the colour of a corner. */
static void stencil_blending_and_a_query(void) {
    GLuint passed;
    glEnable(GL_STENCIL_TEST);
    glStencilOp(GL_KEEP, GL_KEEP, GL_INCR);
    glEnable(GL_ALPHA_TEST);
    glAlphaFunc(GL_GREATER, 0.47);
    triangle(0, 27);
    glStencilFunc(GL_EQUAL, 1, 255);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_DST_COLOR);
    glBeginQuery(GL_SAMPLES_PASSED, 1);
    triangle(0, -15);
    glFlush();
    triangle(0, 6);
    glEndQuery(GL_SAMPLES_PASSED);
    glGetQueryObjectuiv(1, GL_QUERY_RESULT, &passed);
    glEnable(GL_SCISSOR_TEST);
    glScissor(1, 25, 6, 6);
    glClearColor(passed % 16 / 15.0, passed / 16 % 16 / 15.0, passed / 256 / 15.0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
}

static void lines_points_and_bitmaps(void) {
    glOrtho(0, SIDE, 0, SIDE, -1, 1);
    glEnable(GL_LINE_STIPPLE);
    glLineStipple(2, 0x3d3d);
    glBegin(GL_LINES);
    glVertex2f(2, 3.5), glVertex2f(30, 3.5);
    glEnd();
    glPointSize(5);
    glBegin(GL_POINTS);
    glVertex2f(25.5, 25.5);
    glEnd();
    glColor3f(1, 1, 0);
    glRasterPos2i(3, 20);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    glBitmap(8, 4, 0, 0, 0, 0, (unsigned char[]){0xf1, 0x92, 0x94, 0xf8});
    unsigned char stipple[128];
    for (int i = 0; i < 128; i++) stipple[i] = 0xe4 >> i / 4 % 3;
    glPolygonStipple(stipple);
    glEnable(GL_POLYGON_STIPPLE);
    glRectf(4, 7, 28, 17);
}

static void shaders_and_a_cube(void) {
    glBindTexture(GL_TEXTURE_CUBE_MAP, 101);
    for (int face = 0; face < 6; face++)
        glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, GL_SRGB8, 1, 1, 0, GL_RGB,
                     GL_UNSIGNED_BYTE, (unsigned char[]){40 * face, 250 - 45 * face, 90});
    use_shaders("varying vec3 v; void main() { v = gl_MultiTexCoord0.xyz; gl_Position = gl_Vertex; }",
                "varying vec3 v; uniform samplerCube cube; void main() {"
                "  float sums[4]; float sum = 0.0;"
                "  for (int i = 0; i < 4; i++) { sum += v.x * v.x; sums[i] = sum; }"
                "  vec4 texel = textureCube(cube, v); float slope = dFdx(v.x);"
                "  if (length(v.xy) < 0.2) discard;"
                "  gl_FragColor = texel + vec4(0, 2.0 * slope, 0.3 * sums[int(2.0 * v.y + 2.0)], 0); }");
    triangle(0, 0);
    glUseProgram(0);
}

/* Depth is drawn in one framebuffer, mirrored into a second, and compared with in the third. */
static void a_blitted_shadow(void) {
    GLint scene;
    GLuint drawn, mirrored;
    glGetIntegerv(GL_FRAMEBUFFER_BINDING, &scene);
    framebuffer(&drawn);
    glEnable(GL_DEPTH_TEST);
    triangle(0.8, 0);
    GLuint depths = framebuffer(&mirrored);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, drawn);
    glBlitFramebuffer(0, 0, SIDE, SIDE, 0, SIDE, SIDE, 0, GL_DEPTH_BUFFER_BIT, GL_NEAREST);
    glBindFramebuffer(GL_FRAMEBUFFER, scene);
    glBindTexture(GL_TEXTURE_2D, depths);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_R_TO_TEXTURE);
    glEnable(GL_TEXTURE_2D);
    triangle(0, 0);
}

static void odd_vertex_formats(void) {
    const double corners[] = {9, 9, -0.83, -0.91, 0.94, -0.72, -0.77, 0.86, 0.69, 0.79};
    const unsigned char colours[] = {0, 0, 0, 0, 255, 0, 0, 9, 0, 255, 0, 9, 0, 0, 255, 9, 99, 0, 99, 9};
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glVertexPointer(2, GL_DOUBLE, 0, corners);
    glColorPointer(GL_BGRA, GL_UNSIGNED_BYTE, 0, colours);
    glDrawElements(GL_TRIANGLE_STRIP, 4, GL_UNSIGNED_BYTE, (unsigned char[]){1, 2, 3, 4});
}

static void a_smooth_polygon(void) {
    glEnable(GL_POLYGON_SMOOTH);
    triangle(0, 0);
}

/* Each scene has a context of its own. */
static int show(EGLDisplay display, void (*scene)(void)) {
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, 0);
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) return 1;
    GLuint name;
    unsigned char pixels[SIDE][SIDE][4];
    framebuffer(&name);
    scene();
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    for (int y = SIDE - 1; y >= 0; y--)
        for (int x = 0; x < SIDE; x++)
            printf("%02x%02x%02x", pixels[y][x][0], pixels[y][x][1], pixels[y][x][2]);
    puts("");
    return glGetError() != GL_NO_ERROR;
}

int main(int count, char **arguments) {
    (void)arguments;
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, 0);
    if (!eglInitialize(display, 0, 0) || !eglBindAPI(EGL_OPENGL_API)) return 1;
    if (count > 1) return show(display, a_smooth_polygon);
    return show(display, light_depth_and_clipping) || show(display, mipmaps_in_perspective) ||
           show(display, stencil_blending_and_a_query) || show(display, lines_points_and_bitmaps) ||
           show(display, shaders_and_a_cube) || show(display, a_blitted_shadow) ||
           show(display, odd_vertex_formats);
}
