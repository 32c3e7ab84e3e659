"""The fields of the ROS 2 message types that a flight is written in, as of Jazzy. A bag carries its own schemas."""

_FIELDS = {
    "builtin_interfaces/Time": "int32 sec; uint32 nanosec",
    "std_msgs/Header": "builtin_interfaces/Time stamp; string frame_id",
    "geometry_msgs/Point": "float64 x; float64 y; float64 z",
    "geometry_msgs/Vector3": "float64 x; float64 y; float64 z",
    "geometry_msgs/Quaternion": "float64 x 0; float64 y 0; float64 z 0; float64 w 1",
    "geometry_msgs/Pose": "geometry_msgs/Point position; geometry_msgs/Quaternion orientation",
    "geometry_msgs/PoseStamped": "std_msgs/Header header; geometry_msgs/Pose pose",
    "geometry_msgs/PoseWithCovariance": "geometry_msgs/Pose pose; float64[36] covariance",
    "geometry_msgs/Twist": "geometry_msgs/Vector3 linear; geometry_msgs/Vector3 angular",
    "geometry_msgs/TwistStamped": "std_msgs/Header header; geometry_msgs/Twist twist",
    "geometry_msgs/TwistWithCovariance": "geometry_msgs/Twist twist; float64[36] covariance",
    "geometry_msgs/Transform": "geometry_msgs/Vector3 translation; geometry_msgs/Quaternion rotation",
    "geometry_msgs/TransformStamped": (
        "std_msgs/Header header; string child_frame_id; geometry_msgs/Transform transform"
    ),
    "tf2_msgs/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "nav_msgs/Odometry": (
        "std_msgs/Header header; string child_frame_id; geometry_msgs/PoseWithCovariance pose; "
        "geometry_msgs/TwistWithCovariance twist"
    ),
    "nav_msgs/MapMetaData": (
        "builtin_interfaces/Time map_load_time; float32 resolution; uint32 width; uint32 height; "
        "geometry_msgs/Pose origin"
    ),
    "nav_msgs/OccupancyGrid": "std_msgs/Header header; nav_msgs/MapMetaData info; int8[] data",
    "sensor_msgs/Range": (
        "uint8 ULTRASOUND=0; uint8 INFRARED=1; std_msgs/Header header; uint8 radiation_type; float32 field_of_view; "
        "float32 min_range; float32 max_range; float32 range; float32 variance"
    ),
    "sensor_msgs/LaserScan": (
        "std_msgs/Header header; float32 angle_min; float32 angle_max; float32 angle_increment; "
        "float32 time_increment; float32 scan_time; float32 range_min; float32 range_max; float32[] ranges; "
        "float32[] intensities"
    ),
    "rcl_interfaces/Log": (
        "uint8 DEBUG=10; uint8 INFO=20; uint8 WARN=30; uint8 ERROR=40; uint8 FATAL=50; builtin_interfaces/Time stamp; "
        "uint8 level; string name; string msg; string file; string function; uint32 line"
    ),
}
INFRARED = 1
INFO = 20


def schema(name: str) -> tuple[str, str]:
    """A type's full name, and its definition followed by those of the types within it, as rosbag2 writes them."""
    names = [name]
    for each in names:
        used = (field.split()[0].removesuffix("[]") for field in _FIELDS[each].split("; "))
        names += [kind for kind in dict.fromkeys(used) if kind in _FIELDS and kind not in names]
    own, *within = (_FIELDS[each].replace("; ", "\n") + "\n" for each in names)
    text = own + "".join(f"{'=' * 80}\nMSG: {each}\n{fields}" for each, fields in zip(names[1:], within, strict=True))
    return name.replace("/", "/msg/"), text
