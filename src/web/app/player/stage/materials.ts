// One small shader draws every surface: it compiles at once, even where WebGL is software.
import {
  AlwaysStencilFunc,
  BackSide,
  Color,
  ColorManagement,
  DecrementWrapStencilOp,
  DoubleSide,
  EqualStencilFunc,
  FrontSide,
  IncrementWrapStencilOp,
  LineBasicMaterial,
  MeshBasicMaterial,
  ShaderMaterial,
  type Side,
  type StencilOp,
} from "three";
import { themeColour } from "../../shell/theme";

// Colours come from the style sheet and go to the canvas as they are.
ColorManagement.enabled = false;

const VERTEX_SHADER = `
  varying vec3 inView;
  varying vec3 smoothNormal;
  varying vec2 onGround;
  void main() {
    vec3 inWorld = (modelMatrix * vec4(position, 1.0)).xyz;
    onGround = inWorld * mat2x3(normalize(modelMatrix[0].xyz), normalize(modelMatrix[1].xyz));
    inView = (modelViewMatrix * vec4(position, 1.0)).xyz;
    smoothNormal = normal == vec3(0.0) ? normal : normalize(normalMatrix * normal);
    gl_Position = projectionMatrix * vec4(inView, 1.0);
  }`;

const FRAGMENT_SHADER = `
  uniform vec3 colour;
  uniform float opacity, rim, cell, horizon;
  varying vec3 inView;
  varying vec3 smoothNormal;
  varying vec2 onGround;
  void main() {
    vec3 faceNormal = cross(normalize(dFdx(inView)), normalize(dFdy(inView)));
    vec3 normal = normalize(smoothNormal == vec3(0.0) ? faceNormal : smoothNormal);
    normal *= normal.z < 0.0 ? -1.0 : 1.0;
    float light = 0.88 + 0.22 * dot(normal, vec3(-0.45, 0.75, 0.48));
    float alpha = opacity + rim * pow(1.0 - normal.z, 3.0) * length(smoothNormal);
    if (cell > 0.0) {
      vec2 at = onGround / cell;
      vec2 perPx = fwidth(at);
      vec2 onLine = 1.0 - min(abs(fract(at - 0.5) - 0.5) / max(perPx, 1e-9), 1.0);
      // No lines where they would crowd, or on an upright face that lies along one.
      onLine *= step(1e-5, perPx) * (1.0 - smoothstep(0.15, 0.5, length(perPx)));
      alpha += 0.3 * max(onLine.x, onLine.y);
    }
    if (horizon > 0.0) alpha *= 1.0 - smoothstep(0.3 * horizon, horizon, length(inView));
    gl_FragColor = vec4(colour * light, min(alpha, 1.0));
  }`;

export interface Finish {
  /** The name of a colour in the style sheet. */
  colour: string;
  opacity: number;
  /** More opacity toward a round shape's outline. */
  rim?: number;
  /** The spacing of a grid on it. */
  cellM?: number;
  /** It fades out by this distance from the view's centre. */
  horizonM?: number;
}

/** Counts a solid's faces in front of what the depth buffer holds. */
function counter(side: Side, stencilZPass: StencilOp): MeshBasicMaterial {
  return new MeshBasicMaterial({
    side,
    colorWrite: false,
    depthWrite: false,
    stencilWrite: true,
    stencilFunc: AlwaysStencilFunc,
    stencilZPass,
    // Faces that coincide count as overlapping, instead of flickering.
    polygonOffset: true,
    polygonOffsetFactor: side === FrontSide ? -0.1 : 0.1,
    polygonOffsetUnits: side === FrontSide ? -2 : 2,
  });
}

export class Materials {
  readonly entering = counter(FrontSide, IncrementWrapStencilOp);
  readonly leaving = counter(BackSide, DecrementWrapStencilOp);
  readonly #uniforms = {
    colour: { value: new Color() },
    opacity: { value: 1 },
    rim: { value: 0 },
    cell: { value: 0 },
    horizon: { value: 0 },
  };
  readonly #line = new LineBasicMaterial({ transparent: true, depthWrite: false });
  readonly #wire = new MeshBasicMaterial({ transparent: true, depthWrite: false, wireframe: true });
  readonly #surface = new ShaderMaterial({
    uniforms: this.#uniforms,
    vertexShader: VERTEX_SHADER,
    fragmentShader: FRAGMENT_SHADER,
    side: DoubleSide,
    transparent: true,
    stencilFunc: EqualStencilFunc,
    stencilRef: 1,
  });

  /** Writes only depth. It is the same program as `surface`, so their depths agree exactly. */
  depth(): ShaderMaterial {
    return Object.assign(this.#surface, { colorWrite: false, stencilWrite: false });
  }

  /** With `inside`, it is drawn only where the counters have left a 1. */
  surface(finish: Finish, inside = false): ShaderMaterial {
    this.#uniforms.colour.value.set(themeColour(finish.colour));
    this.#uniforms.opacity.value = finish.opacity;
    this.#uniforms.rim.value = finish.rim ?? 0;
    this.#uniforms.cell.value = finish.cellM ?? 0;
    this.#uniforms.horizon.value = finish.horizonM ?? 0;
    this.#surface.uniformsNeedUpdate = true;
    return Object.assign(this.#surface, { colorWrite: true, stencilWrite: inside });
  }

  /** For line segments, or with `wire` for a mesh's triangles. Nothing hides either. */
  line({ colour, opacity }: Finish, wire = false): LineBasicMaterial | MeshBasicMaterial {
    const material = wire ? this.#wire : this.#line;
    material.color.set(themeColour(colour)).lerp(new Color(themeColour("text")), 0.2);
    return Object.assign(material, { opacity, depthTest: false });
  }
}
